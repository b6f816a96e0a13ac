def plan_factoring(factoring):
    return None
