"""The farm's page, and one for each project and department."""
