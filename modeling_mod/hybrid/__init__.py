"""The RoBERTa hybrid (Sharma and Mansuri, 2024), and TF-IDF as the floor: logistic regressions on scikit-learn."""

HYBRID_TYPE = "roberta-mod-hybrid"
