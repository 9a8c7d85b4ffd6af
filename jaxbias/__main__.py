from jaxbias.cli import main

main()
