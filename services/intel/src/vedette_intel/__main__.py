from vedette_intel.cli import main

main()
