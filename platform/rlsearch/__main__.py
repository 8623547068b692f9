from rlsearch.cli import main

main()
