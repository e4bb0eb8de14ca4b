"""What a person sees of a run. Every view reads RunState, and changes nothing."""
