"""Finding faults in gradients: anomaly mode, and drawings of the graph."""
