from cutwatch.cli.main import main

main()
