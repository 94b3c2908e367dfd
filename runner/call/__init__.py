"""One call, as a pipeline of frozen values. Start reading at `flow`.

Request → decide/ → Plan → admit/ → run/ → Outcome → report/ → Result
"""
