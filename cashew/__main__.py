from cashew.cli import main

main()
