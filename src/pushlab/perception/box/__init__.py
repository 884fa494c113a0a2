"""The box tracker. Start at tracker.py for the control flow, or at solver.py for the mathematics.

Finding:    patches -> guesses -> finder
Following:  follower, with what it remembers in history, size_estimate and color_offset
Fitting:    fit runs projection -> edges -> solver -> normal_equations, and returns evidence.
            layout names the entries of the arrays that they pass on.
"""
