# One instant of a push, with the marker in contact and the box moving.
# With the box tracker off, contact and velocity are NaN.
std_msgs/Header header        # the source's own stamp; no frame, since the fields name theirs
uint32 push                   # counts from 0 in a recording
string label                  # the protocol: move, rotate, both, topple, slide or free
geometry_msgs/Point contact   # m, on the box's surface, in the box's frame
geometry_msgs/Twist velocity  # m/s of the box's centre and rad/s, in the table's frame (z up)
string[] names                # further columns of the samples table, where they were measured
float64[] values              # SI units, in the order of names
