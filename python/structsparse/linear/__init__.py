"""Linear models: any loss with any penalty, along a path or by cross-validation."""
