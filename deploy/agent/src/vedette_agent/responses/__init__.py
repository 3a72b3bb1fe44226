"""The actions that a policy asks for in response to a finding."""
