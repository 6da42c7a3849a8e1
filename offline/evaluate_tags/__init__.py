"""The hashtag estimators, compared by the measures of Niu et al."""
