"""The learner for rows that other models have labelled already."""
