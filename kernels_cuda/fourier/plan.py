def plan_fourier(context, fourier):
    return None
