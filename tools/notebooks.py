"""Runs notebooks with real weights, and stores their outputs: notebooks.py PATH..."""

import sys
import tempfile

import nbclient
import nbformat


def run(path: str) -> None:
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        nbclient.execute(notebook, cwd=folder, record_timing=False, coalesce_streams=True)
    for cell in notebook.cells:
        if cell.cell_type == "code":  # Progress bars and warnings hold this machine's paths.
            cell.outputs = [each for each in cell.outputs if each.get("name") != "stderr"]
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for each in sys.argv[1:]:
        run(each)
