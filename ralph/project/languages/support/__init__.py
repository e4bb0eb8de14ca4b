"""What ralph hands to a language and gets back from it, and the helpers that languages share."""
