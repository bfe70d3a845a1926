"""The work that only one server does at a time: who that is, and the tasks that it runs."""
