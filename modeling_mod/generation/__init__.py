"""Building a four-class corpus from human articles: section 3.1 and Appendix C of the paper."""
