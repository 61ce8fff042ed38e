from arct_dynet.cli import main

if __name__ == "__main__":
    main(prog_name="arct")
