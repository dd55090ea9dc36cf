"""A method as a value, the table of named ones, and the searches that they come to."""
