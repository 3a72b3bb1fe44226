"""What agents say of their hosts, and noticing two hosts with one identity."""
