from vedette_fleet.cli import main

main()
