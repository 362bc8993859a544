"""What one would write in place of `serve --learn`: Starlette, SQLite and river's GaussianNB.

It has the same web stack as ours, one synced transaction for each request, and no threads to hand over to. It never
saves its model, and keeps no measures and no review queue.
"""

import json
import sqlite3
import sys

import uvicorn
from river import naive_bayes
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route


def serve(path, port):
    model, database = naive_bayes.GaussianNB(), sqlite3.connect(path)
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "CREATE TABLE events (id INTEGER PRIMARY KEY, event TEXT, label TEXT)"
    )

    def answer(event):
        event_id = event.pop("id")
        probabilities = model.predict_proba_one(event)
        database.execute("INSERT INTO events VALUES (?, ?, NULL)", (event_id, json.dumps(event)))
        prediction = max(probabilities, key=probabilities.get, default=None)
        return {"prediction": prediction, "probabilities": probabilities, "event_id": event_id}

    def learn(item):
        query = "UPDATE events SET label = ? WHERE id = ? RETURNING event"
        ((event,),) = database.execute(query, (item["label"], item["event_id"]))
        model.learn_one(json.loads(event), item["label"])
        return {"event_id": item["event_id"], "outcome": "joined"}

    def route(path, take):
        async def handle(request):
            body = await request.json()
            with database:
                reply = list(map(take, body)) if isinstance(body, list) else take(body)
            return JSONResponse(reply)

        return Route(path, handle, methods=["POST"])

    app = Starlette(routes=[route("/events", answer), route("/labels", learn)])
    uvicorn.run(app, port=port, http="httptools", loop="asyncio", log_level="error", access_log=False)


if __name__ == "__main__":
    serve(sys.argv[1], int(sys.argv[2]))
