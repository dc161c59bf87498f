"""The five methods, and the steps that they share."""
