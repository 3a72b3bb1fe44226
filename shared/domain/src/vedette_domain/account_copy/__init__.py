"""The copy of account's credentials and organisations that intel and fleet keep."""
