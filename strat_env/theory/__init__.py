"""The results of Jagadeesan, Mendler-Dünner and Hardt (2021): stability, retraining, and the theory's assumptions."""
