"""The Processing provider: it declares parameters, starts the engine and styles the results."""
