"""Find the rules that a person has given: what they said that holds for later, unrelated tasks."""
