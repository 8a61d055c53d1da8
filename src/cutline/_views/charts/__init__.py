"""What each chart shows. matplotlib and the report's script only draw it."""
