"""What is never blocked. A service that uses it needs publicsuffixlist and pymispwarninglists."""
