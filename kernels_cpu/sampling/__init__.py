"""Reading images at given points, and the gradients of that."""
