from vedette_account.cli import main

main()
