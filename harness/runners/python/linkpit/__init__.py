"""The `linkpit` command comes with this package, which has only its plugin for pytest."""
