"""The stages of verification. Each runs something and returns `Results`; none decides the outcome."""
