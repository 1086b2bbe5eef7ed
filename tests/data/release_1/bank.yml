# Model-written examples. Their tools are made up. The first few are the ones most often shown.
- query: How deep is the water at the Kelso and Norham gauges?
  rounds:
    - - {name: read_river_gauge, arguments: {site: Kelso}, result: {depth_m: 1.84}}
      - {name: read_river_gauge, arguments: {site: Norham}, result: {depth_m: 2.3}}
  answer: The water is 1.84 m deep at Kelso and 2.3 m deep at Norham.

- query: Which planet is closest to the Sun?
  answer: Mercury is the closest planet to the Sun.
  reflection: This is common knowledge, so no function is needed.

- query: When does the next ferry leave Oban?
  rounds:
    - - {name: next_ferry, arguments: {port: Oban}, error: The timetable service is not responding.}
  answer: I could not fetch the timetable because the service is not responding, so I don't know when the next ferry leaves.
  reflection: The call failed, so I must say so and give no time.

- query: What is the phone number of the keeper of hive 7?
  rounds:
    - - {name: find_hive, arguments: {number: 7}, result: {keeper: Ilse Brandt}}
    - - {name: look_up_member, arguments: {name: Ilse Brandt}, result: {phone: 555-0142}}
  answer: The keeper of hive 7 is Ilse Brandt, whose phone number is 555-0142.

- query: Please water my tomato plants.
  answer: I can't do that, because none of my tools can water plants.
  reflection: No function can do this, so I must say so.

- query: How hot is kiln B right now?
  rounds:
    - - {name: read_kiln, arguments: {kiln: B}, result: {temperature_c: 985, door: closed}}
  answer: Kiln B is at 985 °C.

- query: Is the Blue Room free on Friday?
  rounds:
    - - name: check_room
        arguments: {room: Blue Room, day: Friday}
        error: "Unknown room. Use one of: blue, green, attic."
    - - {name: check_room, arguments: {room: blue, day: Friday}, result: {free: true}}
  answer: Yes, the Blue Room is free on Friday.

- query: Turn the porch lamp off and set the hall lamp to 40 percent.
  rounds:
    - - {name: switch_lamp, arguments: {lamp: porch, on: false}, result: done}
      - {name: dim_lamp, arguments: {lamp: hall, percent: 40}, result: done}
  answer: The porch lamp is off and the hall lamp is at 40 percent.

- query: Thanks, that was a great help!
  answer: You're welcome!
  reflection: Nothing is being asked for, so no function is needed.

- query: Which of the trails Heron, Otter and Larch is the longest?
  rounds:
    - - {name: describe_trail, arguments: {name: Heron}, result: {length_km: 6.5}}
      - {name: describe_trail, arguments: {name: Otter}, result: {length_km: 11.2}}
      - {name: describe_trail, arguments: {name: Larch}, result: {length_km: 9}}
  answer: Otter is the longest at 11.2 km. Larch is 9 km and Heron is 6.5 km.

- query: Find a seed packet of dill and reserve two.
  rounds:
    - - {name: search_seeds, arguments: {plant: dill}, result: [{packet_id: S-204, left: 9}]}
    - - {name: reserve_seeds, arguments: {packet_id: S-204, count: 2}, result: {ticket: R-51}}
  answer: I reserved two packets of dill (S-204). Your ticket is R-51.

- query: Fax this poem to my dentist.
  answer: I can't do that, because none of my tools can send a fax.
  reflection: No function can do this, so I must say so.
