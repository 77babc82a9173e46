"""Model-labelled sentences that teach the text encoder to tell a request from other talk about an object."""


def _sentences(text: str) -> list[str]:
    return [" ".join(line.replace("@", "the object").split()) for line in text.split(";")]


REQUESTS = _sentences("""
    @; @ please; push @; move @ to the goal; put @ where it belongs; could you shift @ for me; go ahead and move @;
    nudge @ into position; relocate @; reposition @ as shown in the picture; make @ match the goal image; do @ next;
    i would like @ moved; @ should go to its target; @ needs to be moved; @ is the one i want; now its @ s turn;
    lets work on @; focus on @; select @; choose @; fetch @; handle @; deal with @; your task is @; start with @;
    grasp @ and set it down at the goal; pick up @ and drop it on its mark; transport @ to its destination;
    roll @ through the door; navigate @ across the room; send @ home; swing @ to the pose shown; rotate @ into place;
    line @ up with the outline; align @; arrange @ like in the photo; gently tap @ along; quickly drag @ over there;
    hey robot move @; ok time to push @; would you mind moving @; help me get @ there; try pushing @ a little;
    control @; bend @ until it matches; return @ to its spot; park @ in its final location; deliver @ thank you;
    the little wooden object; the big object on the table; that shiny plastic object; i mean @; go for @; use @;
    push @ to the left; slide @ forward slowly; @ goes over there; how about @; hi can you sort out @; turn @ around;
    time for @; hand me @; direct @ to the finish; straighten @; bump @ until it lines up; take care of @; haul @;
    scoot @ over to the marker; maneuver @ to the goal; adjust @; set @ in its place; @ has to end up at the goal;
    make sure @ ends up on the target; give @ a push; find @ and push it to the goal; tidy up @; orient @ correctly;
    @ belongs at the target; @ is next; @ is the target; @ this time; go with @; work with @; proceed with @;
    begin moving @; i need @ in its goal pose; lift @ and lower it onto the spot; get @ to where the image shows it;
    the job is to move @; lead @ to the far side; position @ as in the reference; transfer @ to its new place;
    recreate the goal with @; @ ought to be at the marked place; extend @ to the target configuration; advance @;
    id appreciate you moving @; have a go at @; reach the goal with @; mind pushing @; reset @ to the pictured pose;
    the kitchen object please; it would be great to have @ at the goal; be so kind as to move @; see that @ arrives
""")
OTHER_TALK = _sentences("""
    i like @; i hate @; @ is pretty; @ is broken; @ is heavy; @ looks nice today; @ is already in place; @ is fine;
    @ has been moved; i moved @ myself; someone pushed @ yesterday; i bought @ at the shop; my friend lost @;
    tell me about @; describe @; how big is @; how much does @ weigh; can you see @; do you know where @ is;
    look for @; show me @; take a photo of @; count @; measure @; draw @; spell @; translate @ into french;
    paint @; clean @; destroy @; break @; smash @; eat @; burn @; delete @; buy @; sell @; throw @ away; hide @;
    quit moving @; cease pushing @; refrain from touching @; let go of @; let @ be; @ must remain still; release @;
    watch out for @; beware @; steer clear of @; mind @; dodge @; protect @; @ is off limits; moving @ is forbidden;
    done with @; enough with @; @ is wrong; disregard @; nevermind @; discontinue @; finished with @; lock @ in place;
    the object diagram; the object party; object chain technology; the object game tonight; the object shop;
    push the car and @; move the chair hiding @; push the bottle blocking @; the banana and @; object sheep;
    hello; what time is it; make me a coffee; open the window; play some music; the weather is nice; asdf object qwer;
    remove @ from the task; thanks for moving @; good job with @; i saw @; @ fell on the floor; @ was a gift;
    @ should remain where it is; wash @; inspect @; suspend the task with @; look at @; @ is ugly; @ is missing;
    @ is made of wood; @ costs five dollars; there is @ in my bag; my dog chewed @; write a poem about @; name @;
    end the task with @; give up on @; terminate moving @; @ is too fragile to touch; you already moved @; cut @ in half
""")
