from attaware_jax.cli.main import main

main()
