"""The public verbs. Each runs a job and returns a result that can show and save itself."""
