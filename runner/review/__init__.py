"""What a security reviewer needs to know of a skill. Nothing here runs a skill's code.

origins     the file and line that each rule comes from
answers     may it do this one thing? Asks the code that enforces
findings    what is risky, and how risky
reach       what it can do, itself and through its callees
content     hints about what its files say and hold
widening    what one policy or skill allows that another did not
diff_inputs the two things that a diff compares
page        the report on a whole catalog
approvals   which skills a person has accepted, as they were then
"""
