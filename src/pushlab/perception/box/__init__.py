"""The box tracker. Start at tracker.py for the control flow, or at solver.py for the mathematics.

Finding:    finder runs patches -> guesses -> candidate_fit, and returns each candidate
Following:  follower, with what it remembers in history, size_estimate, color_offset and erosion
Reporting:  tracker, with reported_size and bystanders
Fitting:    fit runs projection -> edges -> solver -> normal_equations, and returns evidence.
            layout names the entries of the arrays that they pass on.
"""
