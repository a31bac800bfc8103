"""The commands that read data sets. They import what they need as they run, so that other commands start fast."""

import typer

from signserve_training.commands import evaluate, inspect, teach, train

app = typer.Typer()
app.command()(teach.teach)
for command in (inspect.inspect, train.train, train.export, evaluate.evaluate):
    app.command(rich_help_panel="Training")(command)
