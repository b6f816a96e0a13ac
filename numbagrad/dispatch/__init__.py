"""From a public call to a recorded primitive: the registry of ops, keywords and interceptors."""
