"""Running a traced function again in another arithmetic. One interpreter serves them all."""
