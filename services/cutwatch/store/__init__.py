"""What outlasts a gateway: cut reports, alarms, actions, labels, facts and recorded signal.

A gateway talks only to the `journal`, which never makes it wait. Entries go to the `outbox` on its
own disk, and from there to the `database`, by `writing`. `reading` answers queries, `retention`
keeps the limits, and `backup` copies it all. `recent` holds ordinary cuts' signal for a while.
"""
