from rimsight.cli.main import main

main()
