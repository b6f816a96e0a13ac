def plan_fourier(fourier):
    return None
