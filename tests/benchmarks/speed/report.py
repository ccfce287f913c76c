"""Printing figures, and holding them to their targets."""

# Caches and a shared machine move a ratio of two times by this much.
_SLACK = 1.3


class Report:
    def __init__(self):
        self.missed = []

    def table(self, title, rows):
        """`rows` maps each row's name to its cells by column."""
        columns = list({column: None for cells in rows.values() for column in cells})
        print(f"\n| {title} | {' | '.join(map(str, columns))} |\n{'|---' * (len(columns) + 1)}|")
        for name, cells in rows.items():
            print(f"| {name} | {' | '.join(_figure(cells.get(column)) for column in columns)} |")
        print(flush=True)

    def at_most(self, name, figure, target):
        self._judge(f"{name}: {_figure(figure)}, target at most {target}", figure <= target)

    def at_least(self, name, figure, target):
        self._judge(f"{name}: {_figure(figure)}, target at least {target}", figure >= target)

    def linear(self, name, rows):
        """Each row maps an input's size to a cost. The last step counts, where fixed costs hide the least."""
        for row, costs in rows.items():
            *_, (small, before), (large, after) = sorted(costs.items())
            if after / before > _SLACK * large / small:
                growth = f"{after / before:.1f} times the cost for {large / small:.1f} times the input"
                self._judge(f"{name}, {row}: {growth}", False)

    def _judge(self, line, is_met):
        print("ok    " if is_met else "MISSED", line, flush=True)
        self.missed += [line] * (not is_met)


def _figure(value):
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.3g}"
