class Fourier:
    pass
