"""The planned ``Op`` classes, each with its gradient, and the pieces that ops are composed of."""
