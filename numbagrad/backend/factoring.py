class Factoring:
    pass
