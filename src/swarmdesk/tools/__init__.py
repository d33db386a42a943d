"""Loading tools, the catalogue, the policy and the pipeline."""
